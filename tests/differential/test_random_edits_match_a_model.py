"""Any sequence of edits leaves every held message as plain Python objects would be."""

import pytest
from edit_session import EditSession
from plain_model import to_google

from google_protobuf import assert_same_values, pool

STEPS = 40
ROOTS = [
    "xla.CompileOptionsProto",
    "xla.CrossProgramPrefetch",
    "xla.FrontendAttributes",
    "xla.HloComputationProto",
    "xla.HloInstructionProto",
    "xla.HloScheduleProto",
    "xla.LiteralProto",
    "xla.OptionOverrideProto",
    "xla.ResultAccuracy",
    "xla.ShapeProto",
    "xla.WhileLoopBackendConfig",
]


@pytest.mark.parametrize("root", ROOTS)
def test_a_session_of_edits_matches_the_model(cases, root):
    for rng in cases(quick=25, long=300):
        session = EditSession(rng, pool().FindMessageTypeByName(root))
        try:
            for _ in range(STEPS):
                session.step()
                if rng.random() < 0.3:
                    session.check_encoding(rng.choice(list(session.messages)))
            for model in session.messages:
                session.check_encoding(model)
            for model, message in session.messages.items():
                assert_same_values(message, to_google(model))
        except Exception as error:
            error.add_note("\n".join(session.log))
            raise
