"""Images in trusted messages reach the agent, and nothing else is fetched."""

import base64
import json
import random
import re
import subprocess
import sys
from io import BytesIO
from types import SimpleNamespace

import pytest
from PIL import Image

from order_taker.core.text.images import image_addresses
from order_taker.core.text.visible import visible
from order_taker.demo.standin import StandIn
from order_taker.github.attachments import is_attachment
from order_taker.router import screenshots
from order_taker.router.pictures import MAX_BYTES, shrink
from tests.support.model_stub import ModelStub, Text
from tests.support.once import played_once
from tests.support.programs import real_programs

pytestmark = pytest.mark.slow


def encoded(image, kind="PNG", **options):
    image.save(data := BytesIO(), kind, **options)
    return data.getvalue()


def picture(size=(40, 30), kind="PNG"):
    return encoded(Image.new("RGB", size, "red"), kind)


def sizes(w):
    """Of the images in the last run's directory."""
    directory = max(w.paths.runs.glob("[0-9]*/*"))
    return [Image.open(BytesIO(path.read_bytes())).size for path in sorted(directory.glob("image-*"))]


def downloads(w):
    return [request for request in w.github.requests if request.kind == "file"]


@pytest.mark.parametrize(
    ("body", "found"),
    [
        ('![a](one "title") and ![b](<two>) and ![c](one)', ["one", "two"]),
        ('<img width="9" alt="x" src="one?a=1&amp;b=2">', ["one?a=1&b=2"]),
        ("Look: <IMG SRC='one'/>\n\n- [![a](two)](link)", ["one", "two"]),
        ("![a][shot]\n\n[shot]: one", ["one"]),
        ("`![a](one)` `<img src='two'>`\n\n```\n![a](three)\n```\n\n    <img src='four'>", []),
        ("<!-- ![a](one) --> [a link](two) \\![escaped](three) ![empty]()", []),
    ],
)
def test_images_are_found_where_github_shows_them(body, found):
    assert image_addresses(visible(body).text) == found


@pytest.mark.parametrize(
    ("url", "allowed"),
    [
        ("https://github.com/user-attachments/assets/1", True),
        ("https://private-user-images.githubusercontent.com/1/2.png?jwt=x", True),
        ("https://github-production-user-asset-6210df.s3.amazonaws.com/1/2.png", True),
        ("https://media.ghe.example/user/1/files/2", True),
        ("http://github.com/user-attachments/assets/1", False),
        ("https://ghe.example.evil.example/1", False),
        ("https://ghe.example@evil.example/1", False),
        ("https://ghe.example:8443/1", False),
        ("https://other.s3.amazonaws.com/1", False),
    ],
)
def test_only_attachment_hosts_are_allowed(url, allowed):
    assert is_attachment(url, "https://ghe.example") is allowed


@played_once
def fetched(w, monkeypatch, tmp_path):
    (tmp_path / "netrc").write_text("default login someone password something\n")
    gif = w.github.attach(picture((10, 10), "GIF"), "application/octet-stream")
    private = w.github.attach(picture((20, 20), "JPEG"), "image/png", private=True)
    moved = w.github.attach(b"", redirect=w.github.attach(picture((1179, 2556))))
    issue = w.github.open_issue(w.repo, "Looks wrong", f'![a]({gif})\n\n<img src="{private}">\n\n![c]({moved})')
    w.poll()
    with monkeypatch.context() as patch:
        patch.setenv("NETRC", str(tmp_path / "netrc"))
        w.work()
    first = sizes(w)

    w.say(issue, f"![d]({w.github.attach(picture((50, 50)), private=True)})")
    return SimpleNamespace(
        sizes=[first, sizes(w)],
        images=[call.images for call in w.agent.calls()],
        headers=[dict(request.headers) for request in downloads(w)],
        replies=w.replies(issue),
    )


def test_public_and_private_images_arrive_typed_by_their_bytes(fetched):
    assert fetched.sizes == [[(10, 10), (20, 20), (723, 1568)], [(50, 50)]]
    assert fetched.images == [3, 1]
    assert len(fetched.replies) == 2


def test_images_are_fetched_without_the_token(fetched):
    assert fetched.headers
    assert not [headers for headers in fetched.headers if "authorization" in headers]


def test_private_images_in_a_review_arrive(w):
    _, pull = w.build()
    first, second = (w.github.attach(picture(), private=True) for _ in range(2))
    w.github.review(pull, f"![a]({first})")
    w.github.inline(pull, f"![b]({second})")
    w.settle()

    assert sum(call.images for call in w.agent.calls()) == 2


def test_an_image_that_cannot_be_fetched_is_mentioned_and_the_run_goes_on(w, monkeypatch):
    monkeypatch.setattr(screenshots, "MAX_DOWNLOAD", 2**20)
    with StandIn("someone") as elsewhere:
        foreign = elsewhere.attach(picture())
        reasons = {
            foreign: "not an attachment",
            w.github.attach(b"", redirect=foreign): "leads away",
            w.github.attach(picture()[:60]): "not a readable",
            w.github.attach(picture() + bytes(2**20)): "larger than 1 MB",
            w.github.attach(encoded(Image.new("1", (8000, 8000)))): "megapixels",
            w.github.attach(b"") + "-gone": "404",
        }
        issue = w.open(" ".join(f"![a]({url})" for url in [*reasons, w.github.attach(picture())]))
        assert not elsewhere.requests

    [call] = w.agent.calls()
    notice, answer = w.replies(issue)
    assert call.images == 1
    assert call.token in answer
    for url, reason in reasons.items():
        assert re.search(f"{re.escape(url)}: could not be fetched.*{reason}", call.prompt)
    assert foreign in notice
    assert "6 images" in notice


@played_once
def reseeded(w):
    """A stranger posts an image, the session is lost, and then too many images come at once."""
    # So that the stranger's comment could be in the history, and only its trust keeps the image out.
    w.configure(history="everyone")
    issue = w.github.open_issue(w.repo, "Looks wrong", f"![a]({w.github.attach(picture((11, 11)))})")
    strangers = w.github.attach(picture())
    w.say(issue, f"![a]({strangers})", by="mallory")
    w.agent.forget_sessions()
    w.say(issue, "And now?")
    story = SimpleNamespace(strangers=strangers, asked=[request.path for request in downloads(w)])
    story.images, story.sizes, story.prompt = w.agent.calls()[-1].images, sizes(w), w.agent.calls()[-1].prompt

    w.say(issue, " ".join(f"![a]({w.github.attach(picture())})" for _ in range(21)))
    story.capped, story.replies = w.agent.calls()[-1].images, w.replies(issue)
    return story


def test_a_new_session_gets_the_trusted_images_of_its_history(reseeded):
    assert (reseeded.images, reseeded.sizes) == (1, [(11, 11)])


def test_a_strangers_image_is_never_fetched(reseeded):
    assert reseeded.strangers in reseeded.prompt
    assert not [path for path in reseeded.asked if reseeded.strangers.endswith(path)]


def test_a_run_takes_20_images_at_most(reseeded):
    assert reseeded.capped == 20
    assert "20 images at most" in reseeded.replies[-2]


def test_twenty_phone_screenshots_fit_one_request_however_noisy():
    noise = Image.frombytes("RGB", (1179, 2556), random.Random(1).randbytes(3 * 1179 * 2556))

    shrunk = shrink(encoded(noise, compress_level=0))

    assert len(shrunk.data) <= MAX_BYTES < 32_000_000 * 3 / 4 / 20
    with Image.open(BytesIO(shrunk.data)) as image:
        assert (image.format, shrunk.suffix) == ("JPEG", ".jpeg")
        assert 500 < max(image.size) < 2000


def test_an_idle_daemon_does_not_load_pillow():
    program = "import sys, order_taker.daemon, order_taker.router.turns; sys.exit('PIL' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


@pytest.mark.parametrize("agent", ["claude", "codex"])
@pytest.mark.programs
def test_the_real_programs_show_the_model_an_image_in_a_new_and_a_resumed_session(make_world, agent):
    with ModelStub() as stub:
        w = make_world()
        w.env |= real_programs(w.bin, w.home, stub)
        w.configure(default_agent=agent)
        w.start()
        (w.home / "private.txt").write_text("not for the model")
        stub.script(Text("A red box."), Text("A smaller one."))
        issue = w.open(f"See @~/private.txt ![a]({w.github.attach(picture((64, 48)), private=True)})")
        w.say(issue, f"![b]({w.github.attach(picture((32, 24), 'GIF'))})")

    sent = re.findall(r'(?:"data": "|;base64,)([\w+/=]+)"', json.dumps(stub.turns[-1].items))
    assert [Image.open(BytesIO(base64.b64decode(data))).size for data in sent] == [(64, 48), (32, 24)]
    assert not stub.turns[-1].contains("not for the model")
    assert "A smaller one." in w.replies(issue)[-1]
