# The zoo's `fast` entry. The packed files appear in $out/entry.
stages:
  flows: dialdoc flows --data $data --out $out/flows.json
  minilm: >-
    parlai train_model -t doc2dial --doc2dial-path $data --flows $out/flows.json -m dialdoc/bert
    --encoder cross-encoder/ms-marco-MiniLM-L6-v2 -mf $out/minilm -tstep 1238 -veps -1 -bs 8 -lr 1e-4 --lora-rank 0
  responder: >-
    parlai train_model -t doc2dial:response --doc2dial-path $data -m dialdoc/responder
    --encoder google/flan-t5-small -mf $out/responder -eps 1 -veps -1 -bs 16
  fast: >-
    parlai train_model -t doc2dial:response --doc2dial-path $data -m dialdoc/assistant
    --extractor $out/minilm --responder $out/responder -mf $out/fast
  pack-fast: >-
    dialdoc zoo pack $out/fast --out $out/entry/fast.json --description "The quickest: MiniLM, with FLAN-T5-small replies."
