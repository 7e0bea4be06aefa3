envbatch_family(KINDS minigrid)
