envbatch_family(KINDS bsuite)
