envbatch_part(ALSO_FOR avx2 avx512)
