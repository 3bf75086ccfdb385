"""The former name of `relevance_model`."""

from memtool.search.relevance_model import log_odds, relevance, weights

__all__ = ["log_odds", "relevance", "weights"]
