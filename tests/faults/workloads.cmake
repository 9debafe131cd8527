pevkit_workload(churn faults/churn.c)
