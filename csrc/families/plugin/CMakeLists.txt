envbatch_family(KINDS plugin)
