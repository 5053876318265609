"""The Doc2Dial task, installed as `parlai.tasks.doc2dial`."""
