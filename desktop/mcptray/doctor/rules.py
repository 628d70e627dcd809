"""Every rule, in the order in which it is asked. An earlier rule names a deeper cause than a later one.

A rule is a function that is given evidence and yields findings. It touches no disk, network or process.
"""

from collections.abc import Callable, Iterator
from enum import Enum, auto
from typing import Any

from mcptray.doctor.config import activation, encoding, fields, missing, placement, syntax, value_types
from mcptray.doctor.findings import Finding
from mcptray.doctor.history import rules as history
from mcptray.doctor.history import use_rules
from mcptray.doctor.remote import refusals
from mcptray.doctor.remote import rules as remote
from mcptray.doctor.stdio.rules import (
    arguments,
    command,
    downloads,
    errors,
    exits,
    handshake,
    launchers,
    listing,
    output,
    paths,
    platforms,
    required,
    runtimes,
    schemas,
    surroundings,
    tools,
    transport,
    usage,
    variables,
)

Rule = Callable[[Any], Iterator[Finding]]


class When(Enum):
    """The points of a diagnosis at which rules are asked."""

    # For a config file, in turn, with `Decoding`, `Parsing`, `Revision` and `EntryEvidence`. In KEYS and FIELDS each
    # rule is given the evidence with the faults before it repaired.
    BYTES = auto()
    SYNTAX = auto()
    KEYS = auto()
    FIELDS = auto()
    # With `EntryEvidence`: why the client does not start a sound entry, in its file or kept by us.
    ACTIVATION = auto()
    PARKED = auto()
    # With `DecoyEntry`, `Remains` and `Revision`.
    DECOY = auto()
    LOSSES = auto()
    FOLDER = auto()
    # With `RemoteEvidence`. Of NOT_REACHED only the first rule to find something counts; the rest see its symptoms.
    REMOTE_ENTRY = auto()
    NOT_REACHED = auto()
    REMOTE_REPLIES = auto()
    # With `Evidence`, for the one cause: why not to launch it, why there was no process, why there were no tools.
    BEFORE_LAUNCH = auto()
    NOT_STARTED = auto()
    NO_TOOLS = auto()
    EMPTY_REMOTE = auto()
    # With `Evidence`, for an entry that is looked at and not started.
    NOT_TRIED = auto()
    # With `Evidence`, and every finding counts: for any entry, a process that shook hands, any tool list, any command.
    ENTRY = auto()
    STDIO = auto()
    TOOLS = auto()
    PROCESSES = auto()


RULES: dict[When, tuple[Rule, ...]] = {
    When.BYTES: (encoding.no_text, encoding.byte_order_mark, encoding.legacy_encoding),
    When.SYNTAX: (syntax.refused_syntax, syntax.misread_syntax, syntax.unmeasured_comments),
    When.KEYS: (
        placement.unnamed_servers,
        placement.misplaced_entries,
        placement.second_definitions,
        placement.fields_outside_entries,
    ),
    When.FIELDS: (
        value_types.whole_entry,
        value_types.variable_names,
        fields.misspelt_fields,
        fields.address_as_command,
        fields.misplaced_fields,
        fields.misplaced_variables,
        value_types.text_values,
        value_types.word_lists,
        value_types.numbers_and_switches,
        fields.transport_type,
        fields.smart_punctuation,
        value_types.other_types,
        fields.mixed_transports,
        fields.nothing_to_start,
        fields.unparsable_url,
        fields.project_variables,
        fields.ignored_variables,
    ),
    When.ACTIVATION: (
        activation.project_gone,
        activation.untrusted_project,
        activation.switched_off,
        activation.refused_name,
    ),
    When.PARKED: (activation.switched_off,),
    When.DECOY: (missing.wrong_file,),
    When.LOSSES: (missing.lost_entries,),
    When.FOLDER: (activation.distrusted_folder,),
    When.REMOTE_ENTRY: (remote.entry_shape,),
    When.NOT_REACHED: (
        remote.not_an_address,
        remote.unsendable_header,
        refusals.failing_proxy,
        refusals.refused_caller,
        remote.credentials,
        remote.loopback_network,
        remote.protocol_version,
        remote.wrong_transport,
        refusals.message_endpoint,
        refusals.certificate,
        remote.unreachable,
        remote.failed_listing,
    ),
    When.REMOTE_REPLIES: (remote.notification_reply,),
    When.BEFORE_LAUNCH: (
        command.moved_launcher,
        platforms.mangled_switch,
        launchers.stdio_flags,
        paths.required_env_file,
    ),
    When.NOT_STARTED: (
        platforms.windows_entry_elsewhere,
        arguments.invisible_characters,
        command.path_split_at_space,
        command.whole_line_as_command,
        arguments.shell_syntax,
        paths.tilde,
        variables.unresolved_references,
        variables.sample_values,
        paths.missing_start_folder,
        paths.relative_paths,
        platforms.protected_folder,
        command.not_on_clients_path,
        command.missing_command,
        platforms.unstartable_batch_file,
        errors.unloadable,
        command.bad_executable,
    ),
    When.NO_TOOLS: (
        exits.stopped,
        exits.unfinished_download,
        usage.nothing_to_run,
        usage.runtime_permission,
        runtimes.old_java,
        surroundings.socks_proxy,
        command.bad_executable,
        command.bad_inner_executable,
        launchers.flags_in_wrapper,
        platforms.store_python,
        platforms.path_cut_at_space,
        platforms.protected_folder,
        command.source_in_plain_shell,
        command.interpreter_not_on_clients_path,
        transport.expects_headers,
        transport.ignored_first_request,
        transport.refused_handshake,
        listing.misshapen_list,
        output.unreadable_output,
        output.unicode_error,
        paths.tilde,
        variables.unresolved_references,
        variables.sample_values,
        arguments.invisible_characters,
        arguments.joined_arguments,
        arguments.quoted_arguments,
        arguments.split_path,
        arguments.repeated_command,
        arguments.respelt_paths,
        arguments.empty_argument,
        arguments.words_after_shell_code,
        arguments.shell_syntax,
        paths.folder_in_command,
        paths.relative_paths,
        command.missing_script,
        downloads.unknown_package,
        launchers.other_program_name,
        launchers.damaged_cache,
        errors.unloadable,
        runtimes.shadowed_sdk,
        runtimes.sdk_version,
        runtimes.native_module,
        runtimes.old_node,
        runtimes.too_new_node,
        runtimes.other_runtime,
        exits.second_copy,
        variables.withheld_variables,
        surroundings.harmful_variables,
        transport.bridged_url,
        transport.bridges_transport,
        downloads.failed_download,
        usage.missing_subcommand,
        usage.refused_argument,
        errors.missing_path,
        required.required_for_listing,
        launchers.broken_release,
        runtimes.own_package_not_found,
        runtimes.wrong_interpreter,
        transport.held_back_replies,
        transport.serves_http,
        paths.unreadable_env_file,
        required.required_variables,
        usage.missing_argument,
        exits.silent_exit,
        runtimes.unused_environment,
        paths.wrong_start_folder,
        command.named_program_not_on_clients_path,
        surroundings.harmful_folder,
        downloads.launcher_error,
        errors.missing_package,
        errors.known_cause,
        errors.refused_value,
        errors.ended_by_system,
        variables.doubtful_values,
        listing.empty_list,
    ),
    When.EMPTY_REMOTE: (listing.empty_list,),
    When.NOT_TRIED: (command.absent_script, history.failed_start_in_log, use_rules.session_exit),
    When.ENTRY: (
        variables.sample_value_risk,
        variables.unresolved_reference_risk,
    ),
    When.STDIO: (
        exits.own_report,
        platforms.batch_file_risk,
        output.framing,
        output.noise,
        output.parting_words,
        handshake.extra_members,
        output.legacy_encoding,
        output.replies_to_notifications,
        handshake.unknown_version,
        handshake.discover_trouble,
        handshake.undeclared_capability,
        handshake.mistyped_handshake,
        handshake.slow_start,
        handshake.unreliable_start,
        listing.late_tools,
        handshake.nameless_server,
    ),
    When.TOOLS: (
        listing.pages,
        listing.unusable_cursor,
        listing.short_list,
        schemas.numbers_outside_json,
        schemas.schemas,
        tools.filtered_out,
        tools.tool_names,
        use_rules.session_exit,
        use_rules.failing_calls,
        use_rules.unanswered_calls,
        history.complaint_in_log,
        history.not_restarted,
        history.stale_tools,
        tools.quality,
    ),
    When.PROCESSES: (history.orphans,),
}


def ask(when: When, evidence: object) -> list[Finding]:
    return [finding for rule in RULES[when] for finding in rule(evidence)]
