"""Keep experiment trackers from starting a remote run, by their own switches."""

from collections.abc import Mapping
from pathlib import Path

# These name things on the user's server, which the local store does not have.
_REMOTE_NAMES = ("MLFLOW_RUN_ID", "MLFLOW_EXPERIMENT_ID")


def with_trackers_off(environment: Mapping[str, str], scratch: Path) -> dict[str, str]:
    """What a tracker still records goes into `scratch`."""
    variables = {name: value for name, value in environment.items() if name not in _REMOTE_NAMES}
    if server := variables.get("MLFLOW_TRACKING_URI"):
        # Models are looked up on the tracking server unless told otherwise, and must still load.
        variables.setdefault("MLFLOW_REGISTRY_URI", server)
    return {
        **variables,
        "WANDB_MODE": "disabled",
        "MLFLOW_TRACKING_URI": (scratch / "mlruns").as_uri(),
        "MLFLOW_ALLOW_FILE_STORE": "true",
        "COMET_START_ONLINE": "0",
        "COMET_AUTO_LOG_DISABLE": "1",  # For a script that makes its `Experiment` directly.
        "COMET_OFFLINE_DIRECTORY": str(scratch / "comet"),
        "NEPTUNE_MODE": "offline",
        "NEPTUNE_DATA_DIRECTORY": str(scratch / "neptune"),
    }
