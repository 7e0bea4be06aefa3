envbatch_family()
