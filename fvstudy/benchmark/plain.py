"""The plain way to do each command's job, with transformers, scikit-learn, pandas and NumPy.

It is written as a careful researcher would: in batches sorted by length, with the same models and
precision. It checks no input and handles no odd file. A command runs this file in a new process,
so each function imports only what it needs.
"""

import json
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

LABELS = ("SUPPORTS", "REFUTES", "NOT ENOUGH INFO")
NLI = ("entailment", "contradiction", "neutral")
TYPES = {"PER": "person", "LOC": "location", "ORG": "organization", "MISC": "misc"}
BATCH, RESAMPLES = 16, 1000
Rows = Sequence[dict[str, Any]]


def read(path: str | Path) -> list[Any]:
    """Return the rows of a JSONL file."""
    with Path(path).open(encoding="utf-8") as file:
        return list(map(json.loads, file))


def write(rows: Sequence[Any], path: str | Path) -> str:
    """Write rows as JSONL, and return the file's path."""
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return str(path)


def _tallies(gold: str, predictions: str) -> np.ndarray:
    """Return, for each claim: FEVER's point, a right label, being verifiable, precision, recall."""
    answer_to, tallies = {row["id"]: row for row in read(predictions)}, []
    for claim in read(gold):
        answer, is_verifiable = answer_to[claim["id"]], claim["label"] != LABELS[2]
        found = [tuple(sentence) for sentence in answer["predicted_evidence"][:5]]
        groups = [{tuple(sentence[2:]) for sentence in group} for group in claim["evidence"]]
        is_right = answer["predicted_label"] == claim["label"]
        is_whole = is_verifiable and any(group <= set(found) for group in groups)
        hits = sum(any(sentence in group for group in groups) for sentence in found)
        precision = is_verifiable * (hits / len(found) if found else 1)
        point = is_right and (is_whole or not is_verifiable)
        tallies.append([point, is_right, is_verifiable, precision, is_whole])
    return np.array(tallies, float)


def _resampled_scores(tallies: np.ndarray) -> np.ndarray:
    """Return FEVER's five scores [1 + resamples, 5]: of all the claims, and of each resample."""
    rng, size = np.random.default_rng(0), len(tallies)
    times = (np.bincount(rng.integers(size, size=size), minlength=size) for _ in range(RESAMPLES))
    sums = np.array([tallies.sum(0), *(drawn @ tallies for drawn in times)])
    precision, recall = sums[:, 3:].T / sums[:, 2]
    f1 = 2 * precision * recall / (precision + recall)
    return np.column_stack([sums[:, :2] / size, precision, recall, f1])


def _print_with_intervals(scores: np.ndarray) -> None:
    low, high = np.quantile(scores[1:], [0.025, 0.975], axis=0).tolist()
    print(json.dumps({"scores": scores[0].tolist(), "low": low, "high": high}))


def score(gold: str, predictions: str) -> None:
    """Print FEVER's scores with their bootstrap intervals."""
    _print_with_intervals(_resampled_scores(_tallies(gold, predictions)))


def compare(gold: str, a: str, b: str) -> None:
    """Print B's scores minus A's, with paired intervals."""
    before, after = (_resampled_scores(_tallies(gold, side)) for side in (a, b))
    _print_with_intervals(after - before)


def export(stances: str, bodies: str, out: str) -> None:
    """Write FNC-1's test set as one table of pairs."""
    import pandas as pd

    pairs = pd.read_csv(stances).merge(pd.read_csv(bodies), on="Body ID")
    pairs = pairs.rename(
        columns={"Headline": "claim", "articleBody": "evidence", "Stance": "label"}
    )
    pairs.to_json(out, orient="records", lines=True)


def index(corpus: str, out: str) -> None:
    """Split a table's texts, or a folder's PDFs, into sentences, and store a TF-IDF index."""
    from scipy.sparse import save_npz
    from sentencex import segment
    from sklearn.feature_extraction.text import TfidfVectorizer

    rows = list(_pdf_texts(Path(corpus))) if Path(corpus).is_dir() else read(corpus)
    texts = [f"{row['title']} {row['text']}" for row in rows]
    tfidf = TfidfVectorizer(stop_words="english", sublinear_tf=True)
    Path(out).mkdir()
    save_npz(Path(out, "matrix.npz"), tfidf.fit_transform(texts), compressed=False)
    np.savez(
        Path(out, "words.npz"), words=tfidf.get_feature_names_out().astype(str), idf=tfidf.idf_
    )
    pages = [{"title": row["title"], "lines": segment("en", row["text"])} for row in rows]
    write(pages, Path(out, "pages.jsonl"))


def _pdf_texts(folder: Path) -> Iterator[dict[str, str]]:
    import pypdfium2

    for path in sorted(folder.glob("*.pdf")):
        pages = (page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(path))
        yield {"title": path.stem, "text": " ".join(" ".join(pages).split())}


class Model:
    """A pretrained sequence classifier, for pairs of texts."""

    def __init__(self, name: str, device: str, dtype: str, max_tokens: int = 512) -> None:
        from transformers import AutoModelForSequenceClassification, AutoTokenizer

        self.tokenizer, self.max_tokens = AutoTokenizer.from_pretrained(name), max_tokens
        self.model = AutoModelForSequenceClassification.from_pretrained(name, dtype=dtype).to(
            device
        )
        outputs = {label.lower(): at for at, label in self.model.config.id2label.items()}
        self.columns = [outputs[label] for label in NLI] if NLI[0] in outputs else [0]

    def __call__(self, pairs: Sequence[tuple[str, str]]) -> Any:
        """Return the logits of one batch, [pairs, outputs]."""
        batch = self.tokenizer(
            pairs, padding=True, truncation=True, max_length=self.max_tokens, return_tensors="pt"
        )
        return self.model(**batch.to(self.model.device)).logits[:, self.columns].float()

    def logits(self, pairs: Sequence[tuple[str, str]]) -> np.ndarray:
        """Return the logits of any number of pairs, [pairs, outputs]."""
        import torch

        order = np.argsort([len(first) + len(second) for first, second in pairs])
        found = np.empty((len(pairs), len(self.columns)))
        self.model.eval()
        for start in range(0, len(pairs), BATCH):
            with torch.inference_mode():
                rows = order[start : start + BATCH]
                found[rows] = self([pairs[row] for row in rows]).cpu().numpy()
        return found


def verified(claims: Rows, folder: str, selector: Model, reader: Model) -> list[str]:
    """Label claims: TF-IDF finds 5 pages and 16 sentences, and the reader gets the best 3."""
    from scipy.sparse import load_npz
    from sklearn.feature_extraction.text import TfidfVectorizer

    stored, pages = np.load(Path(folder, "words.npz")), read(Path(folder, "pages.jsonl"))
    tfidf = TfidfVectorizer(stop_words="english", sublinear_tf=True, vocabulary=stored["words"])
    tfidf.idf_, texts, candidates = stored["idf"], [row["claim"] for row in claims], []
    queries = tfidf.transform(texts)
    matches = (queries @ load_npz(Path(folder, "matrix.npz")).T).toarray()
    for query, best in zip(queries, np.argsort(-matches)[:, :5], strict=True):
        lines = [(pages[at]["title"], line) for at in best for line in pages[at]["lines"]]
        shared = (tfidf.transform([line for _, line in lines]) @ query.T).toarray()[:, 0]
        candidates.append([f"{lines[at][0]}: {lines[at][1]}" for at in np.argsort(-shared)[:16]])
    asked = [(text, line) for text, lines in zip(texts, candidates, strict=True) for line in lines]
    relevance = dict(zip(asked, selector.logits(asked)[:, 0], strict=True))
    passages = [
        (" ".join(sorted(lines, key=lambda line: -relevance[text, line])[:3]), text)
        for text, lines in zip(texts, candidates, strict=True)
    ]
    return [LABELS[at] for at in reader.logits(passages).argmax(1)]


def verify(claims: str, folder: str, out: str, selector: str, reader: str, *place: str) -> None:
    """Write a label for each claim. `place` is the device and the precision."""
    device, dtype = place
    models = Model(selector, device, dtype, 256), Model(reader, device, dtype)
    write([{"predicted_label": label} for label in verified(read(claims), folder, *models)], out)


def _for_nli(rows: Rows) -> list[tuple[str, str]]:
    return [(row["evidence"], row["claim"]) for row in rows]


def classified(rows: Rows, reader: Model, large: Callable[[], Model] | None = None) -> list[str]:
    """Label pairs with an NLI model, and ask a large one where that is unsure, as we do."""
    from scipy.special import softmax

    logits = reader.logits(_for_nli(rows))
    if large and (unsure := np.flatnonzero(softmax(logits / 4, 1).max(1) < 0.5).tolist()):
        logits[unsure] = large().logits(_for_nli([rows[at] for at in unsure]))
    return [LABELS[at] for at in logits.argmax(1)]


def classify(pairs: str, out: str, reader: str, large: str, device: str, dtype: str) -> None:
    """Write a label for each pair."""
    models = Model(reader, device, dtype), lambda: Model(large, device, dtype)
    write([{"predicted_label": label} for label in classified(read(pairs), *models)], out)


def tune(learners: Sequence[tuple[Model, Rows]], examples: int, rate: float, dtype: str) -> None:
    """Fine-tune one model, or a student and its teacher with the paper's loss."""
    import torch
    from torch.nn.functional import cross_entropy, mse_loss

    weights = [w for one, _ in learners for w in one.model.train().parameters() if w.requires_grad]
    optimizer, device = torch.optim.AdamW(weights, rate, fused=True), weights[0].device
    order = np.resize(np.random.default_rng(0).permutation(len(learners[0][1])), examples)
    for batch in (order[start : start + BATCH].tolist() for start in range(0, examples, BATCH)):
        gold = torch.tensor([LABELS.index(learners[0][1][at]["label"]) for at in batch])
        with torch.autocast(device.type, torch.bfloat16, enabled=dtype == "bfloat16"):
            logits = [model(_for_nli([rows[at] for at in batch])) for model, rows in learners]
        loss: Any = sum(cross_entropy(one, gold.to(device)) for one in logits)
        (0.0875 * loss + mse_loss(*logits) if logits[1:] else loss).backward()
        torch.nn.utils.clip_grad_norm_(weights, 1.0)
        optimizer.step()
        optimizer.zero_grad()


def adapt(train: str, dev: str, out: str, examples: str, name: str, *place: str) -> None:
    """Tune a reader's upper half, fit a temperature, and print the accuracy before and after."""
    import torch
    from scipy.optimize import minimize_scalar
    from scipy.special import log_softmax

    (device, dtype), held_out = place, read(dev)
    reader, gold = Model(name, device, "float32"), [LABELS.index(row["label"]) for row in held_out]

    def dev_logits() -> np.ndarray:
        with torch.autocast(device, torch.bfloat16, enabled=dtype == "bfloat16"):
            return reader.logits(_for_nli(held_out))

    before, base = dev_logits(), reader.model.base_model
    for part in (base.embeddings, *base.encoder.layer[: len(base.encoder.layer) // 2]):
        part.requires_grad_(False)
    base.encoder.rel_embeddings.requires_grad_(False)
    base.encoder.LayerNorm.requires_grad_(False)
    tune([(reader, read(train))], int(examples), 4e-5, dtype)
    after = dev_logits()
    fit = minimize_scalar(
        lambda scale: -log_softmax(after / scale, 1)[range(len(gold)), gold].mean(), bounds=(0.1, 9)
    )
    reader.model.config.temperature_of_labels = float(fit.x)
    reader.model.save_pretrained(out)
    reader.tokenizer.save_pretrained(out)
    print("accuracy", *(np.mean(logits.argmax(1) == gold) for logits in (before, after)))


def tagger(name: str, device: str, dtype: str) -> Any:
    """Return transformers' pipeline for an NER model."""
    from transformers import pipeline

    return pipeline("ner", name, device=device, dtype=dtype, aggregation_strategy="first")


def masked(rows: Rows, ner: Any) -> list[dict[str, Any]]:
    """Replace each name and number by its type and an id, which a claim and its evidence share."""
    texts = sorted({row[side] for row in rows for side in ("claim", "evidence")}, key=len)
    names, result = dict(zip(texts, ner(texts, batch_size=BATCH), strict=True)), []
    for row in map(dict, rows):
        tags: dict[str, str] = {}
        for side, letter in ("claim", "C"), ("evidence", "E"):
            text, counts, end, row[side] = row[side], Counter[str](), 0, ""
            spans = [(n["start"], n["end"], TYPES[n["entity_group"]]) for n in names[text]]
            spans += [(*found.span(), "number") for found in re.finditer(r"\b\d[\d.,]*\b", text)]
            for start, stop, kind in sorted(spans):
                if start >= end:
                    counts[kind] += text[start:stop] not in tags
                    tag = tags.setdefault(text[start:stop], f"{kind} {letter}{counts[kind]}")
                    row[side], end = row[side] + text[end:start] + tag, stop
            row[side] += text[end:]
        result.append(row)
    return result


def delex(pairs: str, out: str, name: str, device: str, dtype: str) -> None:
    """Write the pairs with their names masked."""
    write(masked(read(pairs), tagger(name, device, dtype)), out)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
