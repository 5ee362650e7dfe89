"""The student of a teacher that knows its classes from names or examples."""

import time
from dataclasses import replace
from itertools import compress

from ...datasets.likeness import also_in
from ...engine import distributed
from ...engine.plan import Plan
from ...teachers.prompted import PromptedPictures
from ...teachers.prompting import embedder
from ..trainer import Job
from .census import Census, picture_labels
from .feature_targets import sample_of, teacher_pass, with_features
from .view_student import ViewEvaluator, ViewStudent


class PromptedStudent(ViewStudent):
    def taught(self, job: Job) -> Plan:
        job.options.note_unused(["views"], "this teacher sees each picture once, whole")
        network = self.teacher.network
        assert isinstance(network, PromptedPictures)
        examples = network.examples.sources("train") if network.examples else []
        known = [*job.dataset.splits["train"].files, *self.rest] if "train" in job.dataset.splits else []
        examples = list(compress(examples, (not again for again in also_in(list(map(str, examples)), known))))
        job, plan = self.unlabelled_plan(replace(job, teacher_features=True), examples)

        began = time.monotonic()
        features, readable = teacher_pass(replace(self.teacher, network=embedder(network.encoder)), plan.pictures)
        sample = sample_of(features, readable)
        self.teacher = replace(self.teacher, network=(network := network.adapted(features[sample])))
        answers = ((plan.pictures[row], network.answer_of(features[row])) for row in sample.tolist())
        census = Census.of(network.head, picture_labels(network.head, answers), len(sample), "training picture")
        census.announce()
        plan = with_features(plan, job, features, sample, network.readout, label_share=0)
        plan = self.evaluated(plan, job, census)
        assert isinstance(plan.evaluator, ViewEvaluator)
        distributed.from_first(plan.evaluator.ask_teacher)  # now, since the curves would ask on the student's time
        return replace(plan, untimed_seconds=time.monotonic() - began)
