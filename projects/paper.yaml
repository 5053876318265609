# The published system, with its large encoders. It needs a GPU, and has not been run.
# The report gives no learning rates or epochs. These are the usual ones for SQuAD.
variables:
  split: test
stages:
  augment: dialdoc augment --data $data --out $out/augmentations --translator marian
  pretrain: >-
    parlai train_model -t doc2dial:pretrain --doc2dial-path $data --augmentations $out/augmentations
    -m dialdoc/mlm --encoder FacebookAI/roberta-large -mf $out/pretrained
    --batchsize 32 --update-freq 8 --learningrate 1e-4 --num-epochs 40 --validation-every-n-epochs 4
  roberta: >-
    parlai train_model -t doc2dial --doc2dial-path $data --augmentations $out/augmentations
    -m dialdoc/roberta --reader paper --encoder $out/pretrained -mf $out/roberta
    --history-tokens 60 --input-tokens 512 --span-words 90 --top-n 20 --answerless-windows 2
    --batchsize 32 --learningrate 1.5e-5 --num-epochs 1 --validation-every-n-epochs 0.1
  electra: >-
    parlai train_model -t doc2dial --doc2dial-path $data --augmentations $out/augmentations
    -m dialdoc/electra --reader paper --encoder google/electra-large-discriminator -mf $out/electra
    --history-tokens 60 --input-tokens 512 --span-words 90 --top-n 20 --answerless-windows 2
    --batchsize 32 --learningrate 1.5e-5 --num-epochs 1 --validation-every-n-epochs 0.1
  ensemble: >-
    parlai train_model -t doc2dial --doc2dial-path $data
    -m dialdoc/ensemble --rule ranks --members $out/roberta $out/electra -mf $out/ensemble
  submit: dialdoc predict --model $out/ensemble --data $data --split $split --out $out/submission.json
