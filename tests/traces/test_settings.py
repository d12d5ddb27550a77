import pytest

from tracemix import UserError
from tracemix.traces.outputs import check_output, output_folder, whole_file
from tracemix.traces.settings import Duration, Rate, Settings, Share, read_settings


class Example(Settings):
    duration: Duration
    screen_on: Share = 1.0
    background: Rate = 0.0


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "s.yaml").write_text(text, encoding)
    return read_settings(tmp_path / "s.yaml", Example)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_reads_as_people_type_it(tmp_path, encoding):
    found = read(
        tmp_path, "# für Ann\r\nDuration: 1 H 30m\r\n\r\nscreen-on: 12,5 %\r\nbackground: 6 per min\r\n", encoding
    )
    assert (found.duration, found.screen_on, found.background) == (5400 * 10**9, 0.125, 0.1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("duraton: 1h", "unknown key 'duraton'. Did you mean 'duration'"),
        ("duration: 60", "duration: '60' has no unit"),
        ("duration: 1:30", "not a duration"),
        ("duration: 1,500s", "ambiguous"),
        ("duration: 1h\nduration: 2h", "line 2.*twice"),
        ("duration: 1h\nscreen_on: 25", "write 25%"),
        ("screen_on: 5%", "'duration' is missing"),
        ("", "holds no settings"),
        ("duration: " + "[" * 5000, "levels"),
        ("a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)), "values"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_is_named(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, text)


def test_force_replaces_an_output_but_never_a_folder_of_the_users(tmp_path):
    (output_folder(tmp_path / "run", False) / "old").touch()
    assert not (output_folder(tmp_path / "run", True) / "old").exists()
    with pytest.raises(UserError, match="did not write"):
        output_folder(tmp_path, True)


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "out.txt"
    path.write_text("old")
    with pytest.raises(UserError, match="--force"):
        check_output(path, False)
    with pytest.raises(KeyboardInterrupt), whole_file(path) as partial:
        partial.write_text("half")
        raise KeyboardInterrupt
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("out.txt", "old")]
