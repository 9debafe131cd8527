pevkit_workload(code_generator names/code_generator.c)
pevkit_workload(named_work names/named_work.c)
