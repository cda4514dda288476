"""Model: the collaborative-filtering paper's comparison on this site's verdicts."""

from django.db.models import Count, Max
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path

from pryless import triage
from pryless.casework import trail
from pryless.casework.models import Verdict
from pryless.web.access import READERS, account_of, allow
from pryless.web.job import Job
from pryless.web.responses import reload
from pryless.web.site import current


def _evaluation() -> Job:
    site = current()
    standing = Verdict.objects.filter(withdrawn=None).aggregate(Count("pk"), Max("pk"))
    return site.analyst.evaluation((*standing.values(), triage.analysed_at(site.store)))


@allow(READERS)
def model(request: HttpRequest) -> HttpResponse:
    counts = dict(Verdict.objects.filter(withdrawn=None).values_list("improper").annotate(Count("pk")).order_by())
    job = _evaluation() if counts else None
    running = job is not None and not job.done  # asked once, since it can end at any moment
    if "poll" in request.GET:
        return render(request, "data/progress.html", {"job": job}) if running else reload()
    if job and not running and job.error:  # it is told once, and a reload tries again
        current().analyst.forget_evaluation(job)
    context = {
        "job": job,
        "running": running,
        "result": job.result if job and not running else None,
        "improper": counts.get(True, 0),
        "proper": counts.get(False, 0),
    }
    return render(request, "model.html", context)


@allow(READERS)
def report(request: HttpRequest) -> HttpResponse:
    if not (html := Verdict.objects.exists() and (_evaluation().result or {}).get("html")):
        raise Http404("There is no finished comparison. Open the Model page first.")
    trail.record(account_of(request), "export", "model comparison")
    return HttpResponse(html, headers={"Content-Disposition": 'attachment; filename="model-comparison.html"'})


urlpatterns = [path("model/", model, name="model"), path("model/report/", report, name="model-report")]
