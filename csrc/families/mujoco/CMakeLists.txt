envbatch_family(KINDS mujoco)
