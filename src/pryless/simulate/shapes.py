"""The hospitals on offer, and how one is sized to the length of log that is asked for."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from pryless.errors import Refusal

MOST_DAYS = 3660
_MOST_VISITS = 1_500_000  # a longer log has more accesses to a visit, which keeps memory bounded
_FEWEST_A_DAY = 200


@dataclass(frozen=True)
class Shape:
    """A hospital at its natural size, where it writes `accesses` rows in `days` days."""

    accesses: int = 1_000_000
    days: int = 546
    staff: int = 1400
    patients: int = 80_000
    visits_a_day: int = 250
    wards: int = 12
    clinics: int = 14
    outpatient_share: float = 0.74
    stay_days: float = 3.0
    rows_an_opening: float = 1.7
    staffing: Mapping[str, float] = field(default_factory=dict)  # multiplies a role's posts
    workload: Mapping[str, float] = field(default_factory=dict)  # multiplies a role's accesses
    cover: float = 0.08  # shifts that a float nurse fills
    turnover: float = 0.07  # posts that change hands in a year
    surname_skew: float = 0.75

    unrecorded: float = 0.05  # visits missing from the encounter feed
    unfed: tuple[str, ...] = ()  # departments whose visits are all missing
    no_clinician: float = 0.04
    no_address: float = 0.0
    unlisted_staff: float = 0.0
    linked: float = 0.7  # of staff with a record, those whom the staff feed links to it
    lacks: tuple[str, ...] = ()  # columns missing from the log

    incidents: int = 120
    misuse: Mapping[str, float] = field(default_factory=dict)  # multiplies a kind's share of the incidents

    names: Mapping[str, str] = field(default_factory=dict)  # local words for roles, departments and visits
    user_id: str = "{}"
    patient_id: str = "{}"
    device_id: str = "{}"


_AMERICAN = {
    "Nurse": "RN",
    "Doctor": "Physician",
    "Clerk": "Patient Access Rep",
    "Secretary": "Medical Assistant",
    "Scientist": "Lab Tech",
    "Radiographer": "Imaging Tech",
    "Records Officer": "ROI Specialist",
    "Porter": "Transporter",
    "Ward": "Med-Surg",
    "Clinic": "Practice",
    "Emergency": "ED",
    "Float Pool": "Resource Team",
    "Registration": "Admitting",
    "Health Records": "HIM",
    "Coding": "Revenue Cycle",
    "Occupational Health": "Employee Wellness",
    "inpatient": "IMP",
    "outpatient": "AMB",
    "emergency": "EMER",
}

SHAPES = {
    "general": Shape(),
    # A small-town hospital, where surnames are shared and staff know their patients.
    "community": Shape(
        accesses=300_000,
        days=730,
        staff=260,
        patients=14_000,
        visits_a_day=45,
        wards=3,
        clinics=4,
        stay_days=5,
        rows_an_opening=2.2,
        surname_skew=1.0,
        cover=0.04,
        unrecorded=0.08,
        incidents=90,
        misuse={"family": 3, "neighbour": 3, "coworker": 2, "celebrity": 0.5, "harvest": 0.5, "team": 0.5},
        names={"Nurse": "Staff Nurse", "Doctor": "Medical Officer", "Emergency": "Minor Injuries", "Ward": "Unit"},
        patient_id="{:07}",
    ),
    # Poor feeds and much agency cover; no emergency visits, durations or devices are recorded.
    "patchy": Shape(
        accesses=800_000,
        days=365,
        staff=1100,
        patients=60_000,
        wards=9,
        clinics=10,
        cover=0.2,
        turnover=0.18,
        unrecorded=0.25,
        unfed=("Emergency", "Clinic 2", "Occupational Health"),
        no_clinician=0.6,
        no_address=0.2,
        unlisted_staff=0.08,
        linked=0.2,
        lacks=("device", "duration", "admitted", "discharged", "emergency"),
        incidents=90,
        names={"Nurse": "Band 5", "Doctor": "Medic", "Emergency": "A&E", "Float Pool": "Bank", "Clinic": "OPD"},
        user_id="u{:05}",
        patient_id="H{:06}",
    ),
    # A group of clinics with one ward, many telephone queries and no durations.
    "ambulatory": Shape(
        accesses=700_000,
        days=365,
        staff=700,
        patients=110_000,
        visits_a_day=420,
        wards=1,
        clinics=24,
        outpatient_share=0.96,
        stay_days=1.5,
        staffing={"Secretary": 3, "Nurse": 0.5, "Therapist": 0.4},
        workload={"Secretary": 2, "Records Officer": 2, "Porter": 0.3},
        lacks=("duration", "admitted", "discharged"),
        incidents=80,
        misuse={"ex_partner": 2, "slow_browsing": 2, "self": 2, "harvest": 0.5, "false_emergency": 0.5},
        names={**_AMERICAN, "Emergency": "Urgent Care"},
        user_id="E{:06}",
        patient_id="MRN{:08}",
        device_id="WS-{:04}",
    ),
    # A large, densely logged teaching hospital with much research.
    "teaching": Shape(
        accesses=34_000_000,
        days=182,
        staff=8000,
        patients=400_000,
        visits_a_day=2400,
        wards=36,
        clinics=60,
        stay_days=4,
        rows_an_opening=5,
        staffing={"Doctor": 1.5, "Researcher": 4},
        workload={"Doctor": 1.3, "Researcher": 3},
        turnover=0.15,
        incidents=100,
        misuse={"celebrity": 2, "coworker": 2, "harvest": 1.5, "neighbour": 0.6},
        names=_AMERICAN,
        patient_id="Z{:07}",
        device_id="LWS{:05}",
    ),
}


@dataclass(frozen=True)
class Plan:
    """A shape, with the size and period that suit the accesses asked for."""

    shape: Shape
    accesses: int
    days: int
    size: float

    @classmethod
    def of(cls, shape: str | Shape, accesses: int, days: int | None) -> "Plan":
        if isinstance(shape, str):
            if shape not in SHAPES:
                raise Refusal(f"There is no hospital shaped {shape!r}. Choose from {', '.join(SHAPES)}.")
            shape = SHAPES[shape]
        if accesses < 1:
            raise Refusal("Ask for one access or more.")
        if days is None:
            days = min(shape.days, max(28, accesses // _FEWEST_A_DAY))
        if not 1 <= days <= MOST_DAYS:
            raise Refusal(f"A simulated log covers from 1 to {MOST_DAYS} days.")
        pace = accesses / days / (shape.accesses / shape.days)
        largest = min(_MOST_VISITS / (shape.visits_a_day * (days + 130)), 1_000_000 / shape.patients)
        return cls(shape, accesses, days, min(max(min(pace, pace**0.5), 15 / shape.visits_a_day), largest))

    def scaled(self, count: float, power: float = 1.0) -> int:
        return max(1, round(count * self.size**power))
