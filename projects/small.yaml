# The paper's pipeline at a size for a CPU. Apertium stands in for Marian, and MiniLM for ELECTRA.
variables:
  first: distilbert/distilroberta-base
  second: cross-encoder/ms-marco-MiniLM-L6-v2
  pretraining_steps: 100
  steps: 600
  split: validation
stages:
  augment: dialdoc augment --data $data --out $out/augmentations --translator apertium
  pretrain: >-
    parlai train_model -t doc2dial:pretrain --doc2dial-path $data --augmentations $out/augmentations
    -m dialdoc/mlm --encoder $first -mf $out/pretrained -bs 16 -tstep $pretraining_steps
  first: >-
    parlai train_model -t doc2dial --doc2dial-path $data --augmentations $out/augmentations
    -m dialdoc/roberta --reader paper --encoder $out/pretrained -mf $out/first -bs 8 -lr 5e-5 -tstep $steps
  second: >-
    parlai train_model -t doc2dial --doc2dial-path $data --augmentations $out/augmentations
    -m dialdoc/electra --reader paper --encoder $second -mf $out/second -bs 8 -lr 1e-4 -tstep $steps
  ensemble: >-
    parlai train_model -t doc2dial --doc2dial-path $data
    -m dialdoc/ensemble --rule ranks --members $out/first $out/second -mf $out/ensemble
  submit: dialdoc predict --model $out/ensemble --data $data --split $split --out $out/submission.json
