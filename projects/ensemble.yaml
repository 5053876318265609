# The zoo's `ensemble` entry. Run base.yaml and fast.yaml first, with the same --out. MiniLM stands in for ELECTRA.
stages:
  pair: >-
    parlai train_model -t doc2dial --doc2dial-path $data -m dialdoc/ensemble
    --members $out/roberta $out/minilm -mf $out/pair
  ensemble: >-
    parlai train_model -t doc2dial:response --doc2dial-path $data -m dialdoc/assistant
    --extractor $out/pair --responder $out/responder -mf $out/ensemble
  pack-ensemble: >-
    dialdoc zoo pack $out/ensemble --out $out/entry/ensemble.json
    --description "The published design: base's and fast's extractors, merged by rank."
