"""Checks what the daemon needs to hear webhooks."""

from order_taker.doctor.exam import Exam, Results, need


def subjects(exam: Exam) -> list[str]:
    return ["webhook"] if exam.loaded and exam.loaded.file.webhook else []


def secret(exam: Exam, _: str) -> Results:
    from order_taker.webhook import read_secret

    settings = need(exam.config.file.webhook, "a webhook")
    read_secret(settings)
    yield "ok", f"It has a secret. Send deliveries on to port {settings.port} of {settings.host}, at /webhook."
