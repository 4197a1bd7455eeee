import asyncio
import re

import pytest
from langchain.agents import create_agent
from langchain.agents.structured_output import ToolStrategy
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnableLambda
from pydantic_ai import Agent, ToolReturn

from slowwave import Client
from slowwave.adapters.pydantic_ai import SlowwaveMemory
from slowwave.shapes.objects import as_text
from slowwave_worker.storage.redis.private import free_port
from tests.support.agents import TIDE, LangChain, LangGraph, OpenAIAgents, PydanticAI
from tests.support.scaled import ROOT

KEY = "The spare key is under the blue flowerpot."
LOOK_UP = ("tides", {"port": "Leith"})
CALL = ("assistant", 'tides({"port": "Leith"})')

each_framework = pytest.mark.parametrize(
    "framework", [LangChain, LangGraph, OpenAIAgents, PydanticAI]
)


@pytest.fixture
def agent_of(memory):
    def make(framework, **options):
        return framework(memory.id, **{"client": memory.client, "timeout_s": 60} | options)

    return make


def turns(memory, session):
    memory.flush()
    return [(turn.role, turn.text) for turn in memory.stored("turn", session_id=session)]


@each_framework
@pytest.mark.parametrize("streaming", [False, True])
def test_an_agent_remembers_across_chats_and_stores_each_turn_once(
    memory, agent_of, framework, streaming, caplog
):
    agent = agent_of(framework, streaming=streaming)
    assert agent.chat("monday", f"I'm allergic to sesame. {KEY}", "Noted.") == "Noted."
    memory.flush()
    assert agent.chat("friday", "Where is the spare key?", LOOK_UP, "By the pot.") == "By the pot."
    for _ in range(2):
        agent.chat("friday", "I took my pill.", "Noted.")

    assert all("sesame" in prompt and KEY in prompt for prompt in agent.prompts[1:3])
    assert turns(memory, "friday") == [
        ("user", "Where is the spare key?"),
        CALL,
        ("tool", TIDE),
        ("assistant", "By the pot."),
        *[("user", "I took my pill."), ("assistant", "Noted.")] * 2,
    ]
    assert "<memory>" not in as_text(agent.histories)
    assert not [record for record in caplog.records if record.name == "slowwave"]


@each_framework
def test_an_agents_tools_search_remember_and_forget_and_leave_no_turns(memory, agent_of, framework):
    def forget_those_listed(prompt):
        return "slowwave_forget", {"ids": re.findall(r"id ([\da-f-]{36})", prompt)}

    agent = agent_of(framework)
    remember = ("slowwave_remember", {"text": "Has a gecko called Pim."})
    agent.chat("s", "Note my pet.", remember, ("slowwave_recall", {"query": "gecko"}), "Done.")
    assert memory.profile() == ["Has a gecko called Pim."]
    assert agent.prompts[-1].count("called Pim") > agent.prompts[-2].count("called Pim")
    assert turns(memory, "s") == [("user", "Note my pet."), ("assistant", "Done.")]

    find = ("slowwave_forget", {"topic": "gecko"})
    agent.chat("t", "Forget my gecko.", find, forget_those_listed, "Your gecko is forgotten.")
    memory.flush()
    assert "gecko" not in memory.everything()


@each_framework
def test_a_chat_goes_on_with_a_warning_when_the_service_is_down(agent_of, framework, caplog):
    agent = agent_of(framework, client=Client(f"http://127.0.0.1:{free_port()}", "k", retries=0))
    assert agent.chat("s", "Hello.", ("slowwave_recall", {"query": "pets"}), "Hi.") == "Hi."
    assert "cannot reach Slowwave" in agent.prompts[-1]
    assert "without memory" in caplog.text
    assert "not remembered" in caplog.text


def test_an_agent_keeps_to_its_space_and_reads_shared_memory(memory, agent_of):
    team = memory.stack.user()
    team.hear(KEY)
    memory.client.remember(memory.id, "Hides a spare key in the boat.", space="home")
    agent = agent_of(PydanticAI, space="work", include=[team.id])
    agent.chat("s", "Where is the spare key?", "By the pot.")
    agent.chat("t", "Forget the key.", ("slowwave_forget", {"topic": "spare key"}), "Which?")
    memory.flush()
    assert KEY in agent.prompts[0]
    assert "boat" not in "".join(agent.prompts)
    assert {turn.space for turn in memory.stored("turn")} == {"work"}
    memory.client.erase(team.id)


@pytest.mark.parametrize("keeps_history", [True, False])
def test_the_session_so_far_is_in_the_prompt_once_whoever_keeps_it(agent_of, keeps_history):
    agent = agent_of(OpenAIAgents)
    agent.chat("s", KEY, "Noted.")
    if not keeps_history:
        agent.histories.clear()
    agent.chat("s", "Where is the spare key?", LOOK_UP, "By the pot.")
    assert [prompt.count(KEY) for prompt in agent.prompts] == [1, 1, 1]
    assert agent.prompts[-1].count("Where is the spare key?") == 1


@pytest.mark.parametrize("framework", [OpenAIAgents, PydanticAI])
def test_a_question_that_is_answered_again_is_stored_once(memory, agent_of, framework):
    agent = agent_of(framework)
    agent.chat("s", "Hello.", "Hi.")
    before = agent.histories["s"]
    for reply in "Pim.", "Tam.":
        agent.histories["s"] = before
        agent.chat("s", "Name a gecko.", reply)
    assert [text for _, text in turns(memory, "s")[2:]] == ["Name a gecko.", "Pim.", "Tam."]


@pytest.mark.parametrize("framework", [LangChain, LangGraph])
def test_a_message_that_is_edited_under_the_same_id_is_stored(memory, agent_of, framework):
    agent = agent_of(framework)
    agent.chat("s", HumanMessage("I live in Leeds.", id="m1"), "Noted.")
    agent.chat("s", HumanMessage("I live in Porto.", id="m1"), "Noted again.")
    agent.chat("s", "Thanks.", "Welcome.")
    said = [text for role, text in turns(memory, "s") if role == "user"]
    assert said == ["I live in Leeds.", "I live in Porto.", "Thanks."]


def test_a_chain_streams_and_a_history_kept_as_plain_text_is_not_stored_again(memory, agent_of):
    agent, history = agent_of(LangChain), []
    template = ChatPromptTemplate([("system", "Be brief."), ("placeholder", "{history}")])
    chain = template | agent.memory.wrap(agent.model)
    for said, reply in ("Hello.", "Hi there."), ("Bye.", "Goodbye."):
        history.append(("user", said))
        agent.follow(reply)
        chunks = [chunk.text for chunk in chain.stream({"history": history}, agent.config("s"))]
        assert chunks[:2] == [reply[:3], reply[3:]]
        history.append(("assistant", reply))
    assert turns(memory, "s") == history


def test_words_said_again_are_stored_though_the_window_of_history_looks_the_same(memory, agent_of):
    agent, history = agent_of(LangChain), []
    for _ in range(4):
        history.append(("user", "I took my pill."))
        agent.follow("Noted.")
        agent.memory.wrap(agent.model).invoke(history[-3:], agent.config("s"))
        history.append(("assistant", "Noted."))
    assert turns(memory, "s") == history


def test_an_agents_structured_output_is_stored_once(memory, agent_of):
    agent, history = agent_of(LangChain), []
    schema = ToolStrategy({"title": "tides", "type": "object"}, tool_message_content="Taken.")
    graph = create_agent(agent.model, middleware=[agent.memory], response_format=schema)
    for said in "Where?", "And now?":
        agent.follow(LOOK_UP)
        history = graph.invoke({"messages": [*history, said]}, agent.config("s"))["messages"]
    said = [("user", "Where?"), CALL, ("tool", "Taken."), ("user", "And now?"), CALL]
    assert turns(memory, "s") == said


@pytest.mark.parametrize(
    ("output", "stored"),
    [
        ({"port": "Leith"}, '{"port": "Leith"}'),
        ({"raw": AIMessage("Leith."), "parsed": 1}, "Leith."),
    ],
)
def test_a_models_structured_output_is_stored_as_it_was_said(memory, agent_of, output, stored):
    agent = agent_of(LangChain)
    agent.memory.wrap(RunnableLambda(lambda _: output)).invoke("Where?", agent.config("s"))
    assert turns(memory, "s") == [("user", "Where?"), ("assistant", stored)]


def test_what_pydantic_ai_sends_in_the_users_voice_is_not_taken_for_the_users(memory):
    def browse():
        return ToolReturn("Opened.", content=["I live in Oslo."])

    memory.hear(KEY)
    driver, capability = PydanticAI(memory.id), SlowwaveMemory(client=memory.client, timeout_s=60)
    agent = Agent(
        driver.names()["model"], output_type=int, tools=[browse], capabilities=[capability]
    )
    driver.follow(("browse", {}), "Not a number.", ("final_result", {"response": 7}))
    agent.run_sync("Where is the spare key?", user_id=memory.id, conversation_id="s")
    stored = turns(memory, "s")
    assert [text for role, text in stored if role == "user"] == ["Where is the spare key?"]
    assert ("tool", "I live in Oslo.") in stored
    assert all(KEY in prompt for prompt in driver.prompts)


def test_a_stream_that_is_stopped_is_stored_as_far_as_it_got(memory, agent_of):
    agent = agent_of(LangChain)
    agent.follow("Hi there.")

    async def stopped():
        chunks = agent.memory.wrap(agent.model).astream("Hello.", agent.config("s"))
        await anext(chunks)
        await chunks.aclose()

    asyncio.run(stopped())
    assert turns(memory, "s") == [("user", "Hello."), ("assistant", "Hi ")]


def test_a_conversation_that_openai_keeps_has_its_memory_at_every_step(memory, agent_of):
    memory.hear("I'm allergic to sesame.")
    agent = agent_of(OpenAIAgents)
    agent.run_options = {"conversation_id": "conv_1"}
    agent.chat("s", "Low tide?", LOOK_UP, "Six.")
    assert ("sesame" in agent.prompts[1], "Low tide?" in agent.prompts[1]) == (True, False)
    assert turns(memory, "s") == [
        ("user", "Low tide?"),
        CALL,
        ("tool", TIDE),
        ("assistant", "Six."),
    ]


@pytest.mark.parametrize("framework", [LangChain, PydanticAI])
def test_a_run_that_names_no_user_is_an_error(framework):
    with pytest.raises((ValueError, RuntimeError), match="whose chat this is"):
        framework(None).chat("s", "Hello.", "Hi.")


@pytest.mark.parametrize(
    ("row", "framework"),
    [("LangChain", LangChain), ("OpenAI Agents SDK", OpenAIAgents), ("Pydantic AI", PydanticAI)],
)
def test_the_guides_three_lines_run_with_a_backends_key(memory, monkeypatch, row, framework):
    monkeypatch.setenv("SLOWWAVE_URL", memory.stack.url)
    monkeypatch.setenv("SLOWWAVE_API_KEY", memory.client.create_key().secret)
    monkeypatch.setattr("slowwave.adapters.memory.TIMEOUT_S", 60)
    guide = (ROOT / "docs/integrating.md").read_text()
    [cell] = re.findall(rf"^\| \[{row}\]\S+ \| (.*) \|$", guide, re.MULTILINE)
    driver = framework(memory.id)
    driver.follow("Hi.")
    given = {"user_id": memory.id, "session_id": "s", "text": "Hello.", "tools": []}
    exec(cell.replace("`", "").replace("<br>", "\n"), given | driver.names())
    assert turns(memory, "s") == [("user", "Hello."), ("assistant", "Hi.")]
