set(stacks stacks/stacks.c)
set(lean -fomit-frame-pointer)
pevkit_workload(stacks ${stacks} FLAGS ${lean} -fPIE -DWITH_PLUGINS LINK -pie dl)
pevkit_workload(stacks_no_pie ${stacks} FLAGS ${lean} -fno-PIE LINK -no-pie)
pevkit_workload(stacks_static ${stacks} FLAGS ${lean} LINK -static)
# The lazy binder keeps no frame pointer, so a deep stack that is sampled in it is rightly cut.
pevkit_workload(stacks_frame_pointers ${stacks} FLAGS -fno-omit-frame-pointer LINK -Wl,-z,now)
if(NOT CMAKE_CROSSCOMPILING)
  pevkit_workload(stacks_lld ${stacks} FLAGS ${lean} LINK -fuse-ld=lld)
  pevkit_workload(stacks_mold ${stacks} FLAGS ${lean} LINK -fuse-ld=mold)
endif()
pevkit_workload(stacks_first.so stacks/plugin.c FLAGS ${lean} -fPIC -DNAME=first -DFRAME_SIZE=200
                LINK -shared)
pevkit_workload(stacks_other.so stacks/plugin.c FLAGS ${lean} -fPIC -DNAME=other -DFRAME_SIZE=400
                LINK -shared)
