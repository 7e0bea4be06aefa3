# The picture is drawn on 256-bit masks, so AVX-512 has nothing to add.
envbatch_part(ALSO_FOR avx2)
