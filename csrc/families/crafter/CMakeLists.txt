envbatch_family(KINDS crafter ALSO_FOR avx2 avx512)
