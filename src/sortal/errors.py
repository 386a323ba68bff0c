"""The error that a user's mistake raises."""


class InputError(ValueError):
    """Something is wrong with the data or the options; the message names it and the remedy."""


def missing_extra(needer: str, extra: str) -> InputError:
    return InputError(f'{needer} needs sortal\'s {extra} extra: pip install "sortal[{extra}]".')
