# The published system on small encoders, one addition at a time, for docs/results.md. It wants a GPU.
# ALBERT stands in for RoBERTa, MiniLM for ELECTRA, and Apertium for Marian.
variables:
  first: albert/albert-base-v2
  second: cross-encoder/ms-marco-MiniLM-L6-v2
  steps: 3100 # ten passes over the plain data
stages:
  augment: dialdoc augment --data $data --out $out/augmentations --translator apertium
  plain: >-
    parlai train_model -t doc2dial --doc2dial-path $data -m dialdoc/bert --reader paper
    --encoder $first -mf $out/paper-plain -tstep $steps -veps -1 -vstep 620 -bs 16 -lr 3e-5
  translated: >-
    parlai train_model -t doc2dial --doc2dial-path $data --augmentations $out/augmentations -m dialdoc/bert --reader paper
    --encoder $first -mf $out/paper-translated -tstep $steps -veps -1 -vstep 620 -bs 16 -lr 3e-5
  pretrain: >-
    parlai train_model -t doc2dial:pretrain --doc2dial-path $data --augmentations $out/augmentations -m dialdoc/mlm
    --encoder $first -mf $out/mlm -tstep 1000 -veps -1 -bs 16 -lr 5e-5 --lora-rank 0 --dropout 0
  pretrained: >-
    parlai train_model -t doc2dial --doc2dial-path $data --augmentations $out/augmentations -m dialdoc/bert --reader paper
    --encoder $out/mlm -mf $out/paper-pretrained -tstep $steps -veps -1 -vstep 620 -bs 16 -lr 3e-5
  second: >-
    parlai train_model -t doc2dial --doc2dial-path $data --augmentations $out/augmentations -m dialdoc/bert --reader paper
    --encoder $second -mf $out/paper-second -tstep $steps -veps -1 -vstep 620 -bs 16 -lr 1e-4
  ensemble: >-
    parlai train_model -t doc2dial --doc2dial-path $data -m dialdoc/ensemble --rule ranks
    --members $out/paper-pretrained $out/paper-second -mf $out/paper-pair
