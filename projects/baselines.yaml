# The paper's reader and ensemble on a CPU, for docs/results.md. MiniLM stands in for ELECTRA.
stages:
  roberta: >-
    parlai train_model -t doc2dial --doc2dial-path $data -m dialdoc/roberta --reader paper
    --encoder deepset/tinyroberta-squad2 -mf $out/paper-roberta -eps 1 -veps -1 -bs 8 --lora-rank 16 --dropout 0
  minilm: >-
    parlai train_model -t doc2dial --doc2dial-path $data -m dialdoc/bert --reader paper
    --encoder cross-encoder/ms-marco-MiniLM-L6-v2 -mf $out/paper-minilm -eps 1 -veps -1 -bs 8 -lr 1e-4 --dropout 0
  ensemble: >-
    parlai train_model -t doc2dial --doc2dial-path $data -m dialdoc/ensemble --rule ranks
    --members $out/paper-roberta $out/paper-minilm -mf $out/paper-ensemble
