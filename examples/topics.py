"""BERTopic with shoal's HDBSCAN: the topics of a file that has a text on each line.

pip install bertopic
python examples/topics.py texts.txt
"""

import sys
from pathlib import Path

from bertopic import BERTopic

from shoal.sklearn import HDBSCAN

texts = Path(sys.argv[1]).read_text(encoding="utf-8").splitlines()
known, new = texts[:-3], texts[-3:]

model = BERTopic(
    embedding_model="sentence-transformers/all-MiniLM-L6-v2",
    hdbscan_model=HDBSCAN(min_cluster_size=10, copy=True),
)
model.fit(known)
print(model.get_topic_info()[["Count", "Name"]].to_string(max_rows=20))
for text, topic in zip(new, model.transform(new)[0], strict=True):
    print(f"{text}: {model.topic_labels_[topic]}")
