# What each of the paper's additions, and generated dialogues, do for the focused reader. For docs/results.md.
# MiniLM has no language-model head, so pre-training is tried on BERT-Tiny. Apertium stands in for Marian.
variables:
  encoder: cross-encoder/ms-marco-MiniLM-L6-v2
  language_model: google/bert_uncased_L-2_H-128_A-2
  steps: 1238 # two passes over the plain data
  pretraining_steps: 1000
stages:
  augment: dialdoc augment --data $data --out $out/augmentations --translator apertium
  flows: dialdoc flows --data $data --out $out/flows.json
  plain: >-
    parlai train_model -t doc2dial --doc2dial-path $data -m dialdoc/bert
    --encoder $encoder -mf $out/plain -tstep $steps -veps -1 -bs 8 -lr 1e-4 --lora-rank 0
  translated: >-
    parlai train_model -t doc2dial --doc2dial-path $data --augmentations $out/augmentations -m dialdoc/bert
    --encoder $encoder -mf $out/translated -tstep $steps -veps -1 -bs 8 -lr 1e-4 --lora-rank 0
  flowed: >-
    parlai train_model -t doc2dial --doc2dial-path $data --flows $out/flows.json -m dialdoc/bert
    --encoder $encoder -mf $out/flowed -tstep $steps -veps -1 -bs 8 -lr 1e-4 --lora-rank 0
  control: >-
    parlai train_model -t doc2dial --doc2dial-path $data -m dialdoc/bert
    --encoder $language_model -mf $out/control -tstep $steps -veps -1 -bs 8 -lr 3e-4 --lora-rank 0
  pretrain: >-
    parlai train_model -t doc2dial:pretrain --doc2dial-path $data --augmentations $out/augmentations -m dialdoc/mlm
    --encoder $language_model -mf $out/mlm -tstep $pretraining_steps -veps -1 -bs 16 -lr 2e-4 --lora-rank 0 --dropout 0
  pretrained: >-
    parlai train_model -t doc2dial --doc2dial-path $data -m dialdoc/bert
    --encoder $out/mlm -mf $out/pretrained -tstep $steps -veps -1 -bs 8 -lr 3e-4 --lora-rank 0
  ensemble: >-
    parlai train_model -t doc2dial --doc2dial-path $data -m dialdoc/ensemble
    --members $out/pretrained $out/translated -mf $out/pair
