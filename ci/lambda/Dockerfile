# The function as a container image, for an index or a model too large for the zip.
# Lambda takes a single image, and refuses the list of images that attestations make. From the repository's root:
#   docker buildx build --platform linux/amd64 --provenance=false --sbom=false --load -t amberdex -f ci/lambda/Dockerfile .
FROM public.ecr.aws/lambda/python:3.13 AS build
COPY pyproject.toml README.md LICENSE ci/constraints.txt /source/
COPY query /source/query
COPY models /source/models
COPY pipeline /source/pipeline
RUN python -m venv /builder \
    && /builder/bin/pip install --no-cache-dir -c /source/constraints.txt /source \
    && /builder/bin/amberdex bundle --out /function.zip \
    && python -m zipfile --extract /function.zip /function

FROM public.ecr.aws/lambda/python:3.13
COPY --from=build /function ${LAMBDA_TASK_ROOT}
# To serve an index from the image, run `amberdex publish dist/index --keep 1` and uncomment these two lines.
# COPY dist/index /opt/index
# ENV AMBERDEX_INDEX=/opt/index
ENV ORT_DISABLE_TELEMETRY=1
CMD ["amberdex.aws_lambda.handler"]
