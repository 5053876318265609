# The zoo's `base` entry. With the same --out as fast.yaml, it reuses that recipe's responder.
stages:
  responder: >-
    parlai train_model -t doc2dial:response --doc2dial-path $data -m dialdoc/responder
    --encoder google/flan-t5-small -mf $out/responder -eps 1 -veps -1 -bs 16
  first-epoch: >-
    parlai train_model -t doc2dial --doc2dial-path $data -m dialdoc/roberta
    --encoder deepset/roberta-base-squad2 -mf $out/first-epoch -eps 1 -veps -1 -bs 8 -lr 5e-4
  roberta: >-
    parlai train_model -t doc2dial --doc2dial-path $data -m dialdoc/roberta
    --init-model $out/first-epoch -mf $out/roberta -eps 1 -veps -1 -bs 8 -lr 4e-4 --seed 1
  base: >-
    parlai train_model -t doc2dial:response --doc2dial-path $data -m dialdoc/assistant
    --extractor $out/roberta --responder $out/responder -mf $out/base
  pack-base: >-
    dialdoc zoo pack $out/base --out $out/entry/base.json --description "The default: RoBERTa-base, with FLAN-T5-small replies."
