"""Replies for the model steps of workflows and extraction, beside the scribe's own."""

import json

OPENINGS = {
    "follow": "Earlier research found",
    "gate": "Say whether the findings cover",
    "extract": "Fill in the wanted field",
}


def teach(model, **replies):
    """Each reply is JSON, or makes it from the request."""

    def reply(request):
        for name, answer in replies.items():
            if request.system.startswith(OPENINGS[name]):
                return json.dumps(answer(request) if callable(answer) else answer)
        return model.scribe(request)

    model.reply = reply


def asked(model, name):
    return [request for request in model.requests if request.system.startswith(OPENINGS[name])]
