envbatch_family(KINDS dm_control)
