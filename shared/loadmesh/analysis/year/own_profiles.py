"""The class profiles of one site alone: the federation's code, with no noise."""

from loadmesh.analysis.in_process import InProcessFederation
from loadmesh.arrays import Ints
from loadmesh.federation.class_profiles import class_profiles
from loadmesh.model.record import Model
from loadmesh.model.year import ClassProfiles, Year
from loadmesh.privacy.accounting import Terms
from loadmesh.privacy.door import Door
from loadmesh.readings.load import Load


def with_own_class_profiles(model: Model, load: Load, labels: Ints) -> Model:
    async def work(_: int, door: Door) -> ClassProfiles:
        await door.open(len(labels))
        return await class_profiles(Year(load.hourly, load.first_day, model.calendar), labels, model, door)

    (found,) = InProcessFederation([load], bytes).each(Terms.of("off"), work)
    return model.model_copy(update={"class_profiles": found})
