envbatch_family(ALSO_FOR avx2 avx512)
