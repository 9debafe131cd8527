# Static, so that nothing could see its opens by preloading a library.
pevkit_workload(opener audit/opener.c LINK -static)
