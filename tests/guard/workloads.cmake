pevkit_workload(guarded guard/guarded.c)
