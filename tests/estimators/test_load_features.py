import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline

import loadmesh
from loadmesh import InputError, KMeans, LoadFeatures
from tests.synthetic import hourly_load, write_site


@pytest.mark.parametrize("table", [np.asarray, pd.DataFrame, pl.DataFrame])
def test_a_pipeline_finds_the_planted_types_from_any_matrix(table):
    load, types = hourly_load(150)
    labels = make_pipeline(LoadFeatures(), KMeans(5, random_state=0)).fit_predict(table(load.reshape(150, -1)))
    assert adjusted_rand_score(types, labels) > 0.95


@pytest.mark.parametrize("read", [loadmesh.read, pd.read_parquet, pl.read_parquet])
def test_readings_give_the_same_features_as_their_matrix(tmp_path, read):
    expected = LoadFeatures().fit_transform(hourly_load(40)[0].reshape(40, -1))
    assert np.allclose(LoadFeatures().fit_transform(read(write_site(tmp_path, "north", 40))), expected, atol=0.02)


def test_quarter_hours_give_the_same_features_as_hours():
    hours = hourly_load(40)[0].reshape(40, -1)
    quarters = clone(LoadFeatures(interval_minutes=15)).fit_transform(np.repeat(hours, 4, axis=1))
    assert np.allclose(quarters, LoadFeatures().fit_transform(hours), atol=1e-5)


def test_a_dead_row_is_refused_by_number():
    load = hourly_load(20)[0].reshape(20, -1)
    load[7] = 0
    with pytest.raises(InputError, match="Row 7 has no load"):
        LoadFeatures().fit(load)


def test_a_matrix_that_is_not_whole_days_is_refused():
    with pytest.raises(InputError, match="not whole days of 24 readings"):
        LoadFeatures().fit(np.ones((20, 50)))


def test_it_names_its_columns_for_pandas_output():
    features = LoadFeatures(3).set_output(transform="pandas").fit_transform(hourly_load(20)[0].reshape(20, -1))
    assert list(features.columns) == [f"loadfeatures{i}" for i in range(10)]


@pytest.mark.parametrize("read", [pd.read_parquet, pl.read_parquet])
def test_pandas_output_of_readings_has_a_row_for_each_meter_under_its_id(tmp_path, read):
    readings = read(write_site(tmp_path, "north", 20))
    plain = LoadFeatures().fit_transform(readings)
    transformer = clone(LoadFeatures().set_output(transform="pandas"))
    with config_context(transform_output="pandas"):
        by_configuration = LoadFeatures().fit(readings).transform(readings)
    for features in (transformer.fit_transform(readings), transformer.transform(readings), by_configuration):
        assert features.index.tolist() == loadmesh.read(readings).meter_ids
        assert np.array_equal(features.to_numpy(), plain)


@pytest.mark.parametrize(("output", "frame"), [("pandas", pd.DataFrame), ("polars", pl.DataFrame)])
def test_a_pipeline_from_pandas_readings_gives_the_frame_that_is_asked_for(tmp_path, output, frame):
    pipeline = make_pipeline(LoadFeatures(), KMeans(3, random_state=0)).set_output(transform=output)
    distances = pipeline.fit_transform(pd.read_parquet(write_site(tmp_path, "north", 20)))
    assert isinstance(distances, frame)
    assert distances.shape == (20, 3)


def test_pandas_output_of_a_matrix_keeps_its_index():
    matrix = pd.DataFrame(hourly_load(20)[0].reshape(20, -1), index=range(100, 120))
    assert LoadFeatures().set_output(transform="pandas").fit_transform(matrix).index.equals(matrix.index)
