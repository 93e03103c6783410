import sqlite3
from contextlib import closing

from tests.services import Deployment, until
from tests.year import write_year


def test_a_years_runs_with_labels_in_a_database_that_is_away_at_first(tmp_path):
    database = tmp_path / "away" / "labels.db"

    def versions():
        with closing(sqlite3.connect(database)) as connection:
            made = connection.execute("SELECT 1 FROM sqlite_master").fetchall()
            return (
                made and connection.execute("SELECT model_version, count(*) FROM loadmesh_labels GROUP BY 1").fetchall()
            )

    def spent():
        lines = (tmp_path / "a" / "state" / "disclosures.log").read_text().splitlines()
        return {line.split()[1] for line in lines if "class profiles" in line}

    with Deployment(tmp_path) as deployment:
        deployment.env |= {"LOADMESH_WATCH_SECONDS": "0.2", "LOADMESH_BUDGET": "off"}
        data = write_year(tmp_path, "a")
        deployment.add("a", "--labels-database", f"sqlite:///{database}", "--holidays", "FR", data=data)
        deployment.settle()
        assert deployment.run(k=3, epsilon=50)["version"] == 1
        assert deployment.settle()["a"]["model_version"] == 1
        fitted = deployment.site_model("a")
        assert (fitted["holidays"], len(fitted["class_profiles"]["months"])) == ("FR", 12)

        database.parent.mkdir()
        assert until(versions) == [(1, 120)]

        assert deployment.run(epsilon=50, season="winter")["kind"] == "update"
        deployment.settle()
        assert versions() == [(2, 120)]
        assert deployment.site_model("a")["class_profiles"] == fitted["class_profiles"]

        assert deployment.run(k=2, epsilon=50, season="1-12")["kind"] == "fit"
        deployment.settle()
        assert len(deployment.site_model("a")["class_profiles"]["table"]) == 2
        assert spent() == {"run=1"}
