"""`sotkit robustness`: how trackers hold up under the standard corruptions."""
