# The paper's ablation on a very small encoder, at equal numbers of steps, for docs/results.md.
variables:
  encoder: cross-encoder/ms-marco-MiniLM-L2-v2
  steps: 400
stages:
  augment: dialdoc augment --data $data --out $out/augmentations --translator apertium
  pretrain: >-
    parlai train_model -t doc2dial:pretrain --doc2dial-path $data --augmentations $out/augmentations
    --encoder $encoder --random-head true -mf $out/mlm -tstep 100 -veps -1 -bs 16 -lr 2e-4 --dropout 0
  plain: >-
    parlai train_model -t doc2dial --doc2dial-path $data -m dialdoc/bert --reader paper
    --encoder $encoder -mf $out/plain -tstep $steps -veps -1 -bs 8 -lr 2e-4 --dropout 0
  augmented: >-
    parlai train_model -t doc2dial --doc2dial-path $data --augmentations $out/augmentations -m dialdoc/bert --reader paper
    --encoder $encoder -mf $out/augmented -tstep $steps -veps -1 -bs 8 -lr 2e-4 --dropout 0
  pretrained: >-
    parlai train_model -t doc2dial --doc2dial-path $data --augmentations $out/augmentations -m dialdoc/bert --reader paper
    --encoder $out/mlm -mf $out/pretrained -tstep $steps -veps -1 -bs 8 -lr 2e-4 --dropout 0
  ensemble: >-
    parlai train_model -t doc2dial --doc2dial-path $data -m dialdoc/ensemble --rule ranks
    --members $out/pretrained $out/augmented -mf $out/ensemble
