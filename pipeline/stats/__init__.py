"""The statistics that metrics, tracking and alerts share."""
