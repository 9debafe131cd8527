pevkit_workload(touch_pages ${CMAKE_CURRENT_LIST_DIR}/touch_pages.c)
pevkit_workload(touch_pages_rebuilt ${CMAKE_CURRENT_LIST_DIR}/touch_pages.c
                FLAGS -Duneven_work=rebuilt_work)
