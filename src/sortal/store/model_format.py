"""The names in a model file, and the classes and attributes that stand for them in the code.

The file's names are released and never change. To rename a class or an attribute, change only what
is on the right here. A new field needs a default that keeps older files' answers.
"""

from importlib import import_module
from typing import NamedTuple

FORMAT_VERSION = 1


class Part(NamedTuple):
    path: str  # of its class
    attributes: dict[str, str]  # by their names in the file

    @property
    def cls(self) -> type:
        module, _, name = self.path.rpartition(".")
        return getattr(import_module(module), name)


def _part(path: str, fields: str) -> Part:
    """A field is `name`, or `name=attribute` where the code has another word for it."""
    pairs = (field.partition("=") for field in fields.split())
    return Part(f"sortal.{path}", {name: attribute or name for name, _, attribute in pairs})


# The only types that a file can name.
PARTS = {
    "Column": _part(
        "table.values.columns.Column",
        "name kind unit levels stand_ins epoch writing legend length is_sparse scale choice "
        "battery",
    ),
    "Scale": _part("table.values.scales.Scale", "family points is_reversed"),
    "Choice": _part("table.values.choices.Choice", "question option marks"),
    "Point": _part("table.values.scales.Point", "score label spellings"),
    "Legend": _part("table.values.legends.Legend", "label unit levels"),
    "Writing": _part(
        "table.values.writing.Writing", "shapes decimal thousands order is_interval varies"
    ),
    "Level": _part("table.values.columns.Level", "label spellings fingerprints"),
    "Habits": _part(
        "table.values.read_options.ParseLocale",
        "decimal dates last_years separator encoding headers",
    ),
    "RollUp": _part(
        "table.purchases.rollup.RollUp",
        "customer date window order amount quantity price status mixes traits void_phrases "
        "live_phrases void_marks refund_marks repeats_total carried first_line_mark ignores_case "
        "lifetime_tenure skips_strays has_debits refunded",
    ),
    "Encoder": _part("table.encoding.encoder.Encoder", "encodings projection centre source styles"),
    "ResponseStyle": _part("table.encoding.styles.ResponseStyle", "items"),
    "Curve": _part("table.encoding.encoder.Curve", "column knots heights blank usual how"),
    "Seasonal": _part("table.encoding.encoder.Seasonal", "curve periods scale"),
    "Lookup": _part("table.encoding.encoder.Lookup", "column vectors how"),
    "Words": _part(
        "table.encoding.text.Words", "column model tokens mean scale revision pairs_clusters"
    ),
    "Vectors": _part(
        "table.encoding.vectors.Vectors", "column mean scale axes features has_unit_length"
    ),
    "Tokens": _part("table.encoding.text.Tokens", "names vectors weights"),
    "Cells": _part("table.values.baskets.ItemCoding", "column edges labels"),
    "Forest": _part("anomaly.isolation_forest.IsolationForest", "columns cuts lengths"),
    "Nearness": _part("anomaly.knn_distance.KNNDistance", "rows k"),
    "CentreDistance": _part("anomaly.centre_distance.CentreDistance", "scales centres shares"),
    "Trees": _part("supervised.plain.Trees", "roots nodes cuts values base are_votes"),
    "Network": _part("supervised.plain.Network", "weights biases"),
    "Average": _part("supervised.plain.Average", "members spans inverse_temperatures"),
    "Centres": _part("model.assigners.Centres", "centres metric holds_rows"),
    "Mixture": _part(
        "model.assigners.Mixture",
        "numbers means factors=precision_cholesky tails=dof level_costs constants subspace",
    ),
    "Subspace": _part("anomaly.spiked.Subspace", "scales axes"),
    "Exemplars": _part("model.assigners.Exemplars", "rows owners components metric reach"),
    "Split": _part("model.assigners.Bisection", "whole components point normal"),
    "Grouping": _part("model.assignment.Grouping", "assigner segment_of"),
    "Baseline": _part("model.baseline.Baseline", "shapes=histograms sizes far rows"),
    "Shape": _part("model.baseline.ColumnHistogram", "column edges counts"),
    "VectorShape": _part("model.baseline.VectorHistogram", "column edges counts centres"),
    "SegmentModel": _part(
        "model.segments.SegmentModel",
        "encoder grouping certainty segments method verdict habits=locale baseline rollup "
        "segment_column rules_fallback rules_agreement last_id withheld options stability ignored "
        "asked name_column noun legends as_of value size",
    ),
    "Segment": _part(
        "model.segments.Segment",
        "id name share sentence rule rule_precision middle=centroid radius parts stability "
        "has_own_sentence natural_group claims",
    ),
    "Certainty": _part("model.segments.Certainty", "leads confidences far importances"),
    "OutlierModel": _part(
        "model.outliers.OutlierModel",
        "encoder detectors typical=inliers habitual=customer_baseline threshold explain_above "
        "method habits=locale baseline strains=distance_limits fills_blanks words usual_words "
        "checks unusual_above",
    ),
    "CellChecks": _part("model.cell_checks.CellChecks", "fences constants bar"),
    "Fence": _part("model.cell_checks.Fence", "name low high span"),
    "Constant": _part("model.cell_checks.Constant", "column value is_only_noted"),
    "Detector": _part("model.outliers.Detector", "scorer middle step"),
    "Density": _part("model.outliers.DensityScorer", "mixture"),
    "Typical": _part("model.outliers.InlierModel", "encoder mixture precision"),
    "Habitual": _part(
        "model.customer_baseline.CustomerBaseline", "customer means within ignores_case"
    ),
    "RuleModel": _part(
        "model.rules.RuleModel", "items lefts rights confidences basket item cells habits=locale"
    ),
    "EmbedModel": _part(
        "model.embedding.EmbedModel", "encoder atlas=landmarks method habits=locale baseline"
    ),
    "TokenModel": _part("model.embedding.TokenModel", "tokens basket item cells habits=locale"),
    "Atlas": _part("vectors.landmarks.LandmarkMap", "rows places anchors candidates reach"),
    "PredictorModel": _part(
        "model.predictor.PredictorModel",
        "target kind encoder plain answer habits=locale baseline more_encoders",
    ),
    "Classes": _part(
        "model.predictor.Classes",
        "labels dtype sharpness=inverse_temperature rare threshold reach=coverage",
    ),
    "Interval": _part("model.predictor.Interval", "estimates below above least"),
    "Reach": _part("model.predictor.LabelCoverage", "encoder centres reached"),
}
TYPE_NAMES = {part.path: name for name, part in PARTS.items()}
