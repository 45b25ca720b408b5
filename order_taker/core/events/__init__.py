"""The facts in the log. A tag is stored for good: add fields with defaults, or a new tag."""

from order_taker.core.events.base import Entry as Entry
from order_taker.core.events.base import Event as Event
from order_taker.core.events.board import *  # noqa: F403
from order_taker.core.events.checks import *  # noqa: F403
from order_taker.core.events.choices import *  # noqa: F403
from order_taker.core.events.commands import *  # noqa: F403
from order_taker.core.events.conversation import *  # noqa: F403
from order_taker.core.events.epics import *  # noqa: F403
from order_taker.core.events.feedback import *  # noqa: F403
from order_taker.core.events.follow_up import *  # noqa: F403
from order_taker.core.events.forks import *  # noqa: F403
from order_taker.core.events.gates import *  # noqa: F403
from order_taker.core.events.labels import *  # noqa: F403
from order_taker.core.events.life import *  # noqa: F403
from order_taker.core.events.machine import *  # noqa: F403
from order_taker.core.events.outbox import *  # noqa: F403
from order_taker.core.events.placement import *  # noqa: F403
from order_taker.core.events.pulls import *  # noqa: F403
from order_taker.core.events.reviews import *  # noqa: F403
from order_taker.core.events.scouting import *  # noqa: F403
from order_taker.core.events.session import *  # noqa: F403
from order_taker.core.events.showing import *  # noqa: F403
from order_taker.core.events.terminal import *  # noqa: F403
from order_taker.core.events.undo import *  # noqa: F403
from order_taker.core.events.unpublished import *  # noqa: F403
from order_taker.core.events.work import *  # noqa: F403

KINDS = tuple(Event.__subclasses__())
