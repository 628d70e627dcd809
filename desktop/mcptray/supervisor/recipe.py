"""What a supervised process is started from."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from mcptray.common.bundled.instances import Instances
from mcptray.common.i18n import current_language
from mcptray.common.masking.redaction import secret_values
from mcptray.common.stored import StoredFileError
from mcptray.system.host import Host


@dataclass(frozen=True)
class Recipe:
    """A bundled server is restarted when its recipe stops being equal to the one that it runs on."""

    name: str
    argv: Sequence[str]
    env: Mapping[str, str] = field(repr=False)
    cwd: str
    # The values to hide in its log, apart from a bundled server's secret settings.
    secrets: Sequence[str] = field(default=(), repr=False)
    # A test copy is spoken to over its pipes, and a bundled server over its endpoint.
    is_test_copy: bool = False
    kind: str = ""
    settings: object = None


def bundled_recipes(host: Host) -> dict[str, Recipe]:
    instances = Instances(host.data_dir)
    recipes = {}
    for name in instances.names():
        kind = ""
        settings: object
        try:
            if (instance := instances.get(name)) is None:
                continue
            # Only the revision shows that a secret has changed. Without secrets, saving the same again is no change.
            kind, settings = instance.kind, (instance.settings, instance.secret_keys and instance.revision)
        except StoredFileError as error:
            settings = str(error)  # The server reads the same file, and fails with this explanation.
        arguments = ("--data", str(host.data_dir), "--instance", name, "--shared", "--language", current_language())
        argv = (sys.executable, "-P", "-m", "mcptray_servers", *arguments)
        recipes[name] = Recipe(name, argv, host.env, str(host.home), secret_values(host.env), False, kind, settings)
    return recipes
