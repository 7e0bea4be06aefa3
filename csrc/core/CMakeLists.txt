envbatch_part()
