import pytest

from basketwatch.errors import InputError


def table(*times):
    return "id;time;item\n" + "".join(f"{at};{time};tea\n" for at, time in enumerate(times))


def times_read(files, *times, **options):
    messages = files.messages(table(*times), **options)
    return [message["time"] for message in sorted(messages, key=lambda message: message["id"])]


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("2024-03-14", "2024-03-14T00:00:00"),
        ("2024-03-14T15:30", "2024-03-14T15:30:00"),
        ("2024-03-14 15:30:00.123456", "2024-03-14T15:30:00.123456"),
        ("2024-03-14T15:30:00Z", "2024-03-14T15:30:00Z"),
        ("2024-03-14T15:30:00-05:00", "2024-03-14T20:30:00Z"),
        ("2024-03-14 15:30:00 +0530", "2024-03-14T10:00:00Z"),
        ("2024-03-14 15:30:00 UTC", "2024-03-14T15:30:00Z"),
        ("2024/3/14 9:05", "2024-03-14T09:05:00"),
        ("14.03.2024 15:30", "2024-03-14T15:30:00"),
        ("14/03/24 15:30", "2024-03-14T15:30:00"),
        ("3/14/2024 3:30 PM", "2024-03-14T15:30:00"),
        ("3/14/2024 12:30:00\u202fam", "2024-03-14T00:30:00"),
        ("3/14/2024 12:30 PM", "2024-03-14T12:30:00"),
        ("14-Mar-24", "2024-03-14T00:00:00"),
        ("Thursday, March 14, 2024, 3:30 pm", "2024-03-14T15:30:00"),
        ("20240314", "2024-03-14T00:00:00"),
        ("202403141530", "2024-03-14T15:30:00"),
        ("20240314153007", "2024-03-14T15:30:07"),
        ("45365.645833", "2024-03-14T15:30:00"),
        ("1710430200", "2024-03-14T15:30:00Z"),
        ("1710430200500", "2024-03-14T15:30:00.5Z"),
    ],
)
def test_times_go_out_as_iso_with_a_zone_only_if_they_had_one(files, written, read):
    assert times_read(files, written) == [read]


@pytest.mark.parametrize(("last", "first"), [("13/03/24", "03-01"), ("03/13/24", "01-03")])
def test_one_date_at_the_end_settles_the_whole_column(files, last, first):
    assert times_read(files, *["01/03/24"] * 300, last)[0] == f"2024-{first}T00:00:00"


@pytest.mark.parametrize(
    ("dates", "message"),
    [
        (("01/01/2024", "01/02/2024"), "'01/02/2024' on line 3 .* '%d/%m/%Y' or '%m/%d/%Y'"),
        (("24-03-01", "24-03-02"), "day or the year.* '%d-%m-%y' or '%y-%m-%d'"),
        (("24-Mar-01", "24-Mar-02"), "day or the year.* '%d-%b-%y' or '%y-%b-%d'"),
        (("24-Mar-01",), "day or the year"),
        (("01/03/2024", "02/03/2024", "03/15/2024"), "line 4 alone puts day and month"),
        (("13/01/2024", "01/13/2024"), "line 2 has the day first, but .* line 3 the month"),
    ],
)
def test_dates_that_can_be_read_in_two_ways_are_not_guessed(files, dates, message):
    with pytest.raises(InputError, match=message):
        files.messages(table(*dates))


@pytest.mark.parametrize(
    ("written", "date_format", "read"),
    [
        ("01/02/2024 15:30", "%d/%m/%Y", "2024-02-01T15:30:00"),
        ("01/02/2024 15:30", "%m/%d/%Y %H:%M", "2024-01-02T15:30:00"),
        ("01/02/2024 3:30 PM", "%m/%d/%Y %I:%M %p", "2024-01-02T15:30:00"),
        ("2024-01-02 15h30+0100", "%Y-%d-%m %Hh%M%z", "2024-02-01T14:30:00Z"),
    ],
)
def test_a_given_format_decides(files, written, date_format, read):
    assert times_read(files, written, date_format=date_format) == [read]


@pytest.mark.parametrize("written", ["2024-02-30", "2024-03-14 25:61", "soon", "0001-01-01"])
def test_an_impossible_time_costs_only_its_row(files, written):
    [(line, _, fault), sound] = files.entries(table("2024-03-14", written))
    assert (line, sound[2]) == (3, None)
    assert f'the time "{written}" cannot be read' in fault


def test_a_date_and_a_time_of_day_are_joined_and_neither_may_be_missing(files):
    text = "Date,Time,Transaction,Item\n30/10/2016,9:58,1,Bread\n30/10/2016,,2,Jam\n"
    [(_, _, fault), (_, message, _)] = files.entries(text)
    assert (fault, message["time"]) == ("the row has no time", "2016-10-30T09:58:00")


@pytest.mark.parametrize(
    ("date", "clock"),
    [
        ("2024-03-14", "1900-01-01 09:15"),
        ("2024-03-14", "1899-12-30T09:15:00"),
        ("3/14/2024", "1/0/1900 9:15 AM"),
        ("20240314", "91500"),
        ("20240314", "0915"),
        ("45365", "0,385416667"),
        ("3/14/2024 12:00:00 AM", "9:15"),
        ("2024-03-14T00:00:00.000Z", "09:15"),
        ("14.03.2024 0:00", "09:15"),
    ],
)
def test_a_date_and_a_time_of_day_lose_what_a_program_filled_in(files, date, clock):
    [message] = files.messages(f"id;date;time;item\n1;{date};{clock};tea\n")
    assert message["time"] == "2024-03-14T09:15:00"


def test_the_longest_number_tells_how_a_short_time_of_day_is_read(files):
    text = "id,date,time,item\n1,2024-03-14,1500,tea\n2,2024-03-14,101500,tea\n"
    assert [message["time"][11:] for message in files.messages(text)] == ["00:15:00", "10:15:00"]


def test_a_time_of_day_alone_is_no_sale_of_the_year_1900(files):
    with pytest.raises(InputError, match="cannot be read"):
        files.messages(table("1900-01-01 10:15"), time_column=("time",))


def test_a_footer_has_no_say_in_the_order_of_day_and_month(files):
    with pytest.raises(InputError, match="no other date settles it"):
        files.entries(table("01/03/2024", "01/03/2024") + "Printed;03/15/2024;by Jo\n")
