# Copy to .github/workflows/, and set the repository variables that it names.
name: Search index
on:
  push:
    branches: [main]
permissions:
  contents: read
  id-token: write
concurrency: amberdex-publish
jobs:
  index:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0  # the whole history, which only an index of commits needs
      - uses: actions/checkout@v5
        with:
          repository: ${{ vars.AMBERDEX_REPOSITORY }}
          ref: ${{ vars.AMBERDEX_REF }}
          # A build never indexes a folder of this name.
          path: .github/.amberdex
      - uses: ./.github/.amberdex/ci/action
        with:
          thresholds: top1=0.9
          draft: true
          # Each repository needs a place of its own.
          publish: s3://${{ vars.AMBERDEX_BUCKET }}/${{ github.event.repository.name }}
          role-to-assume: ${{ vars.AMBERDEX_PUBLISHER_ROLE }}
          aws-region: ${{ vars.AWS_REGION }}
