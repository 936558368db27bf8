from datetime import date, datetime, timedelta

from samples import PEOPLE


def test_the_log_is_read_by_day_time_or_id(service, gallery):
    def ids(**query):
        return [entry["id"] for entry in service.get("/log", params=query).json()]

    day = date.today() - timedelta(3)
    for hours in (36, 12, -12):
        moment = datetime.fromordinal(day.toordinal()) + timedelta(hours=hours)
        entry = gallery.record(PEOPLE[0], moment, door="Front", direction="in", how="live")
    assert service.get("/log").json()[0] == entry.to_dict()
    assert ids(since=day, until=day) == [2]
    assert ids(until=f"{day}T00:00") == [3]
    assert (ids(until="yesterday"), ids(since="today")) == ([3, 2, 1], [])
    assert ids(limit=1) == ids(after=0, limit=1) == [1]
    assert ids(after=1) == [2, 3]
    for odd in ({"after": -1}, {"until": "soon"}):
        assert service.get("/log", params=odd).status_code == 422
