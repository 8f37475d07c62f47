# Publishes the image and the chart for a tag such as v0.1.0.
#
# Set the repository's variable REGISTRY to the registry's host. GitHub's own needs no more; for another,
# also set the secrets REGISTRY_USERNAME and REGISTRY_PASSWORD.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/test.yaml

  publish:
    needs: test
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: read
      packages: write
    env:
      REGISTRY: ${{ vars.REGISTRY }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: Check the tag against the chart
        run: |
          version=${GITHUB_REF_NAME#v}
          grep -Fx "appVersion: $version" charts/kubehand/Chart.yaml
          printf '%s\n' "VERSION=$version" "PREFIX=${REGISTRY:?Set the variable REGISTRY}/${GITHUB_REPOSITORY_OWNER,,}" >> "$GITHUB_ENV"
      - uses: docker/setup-qemu-action@v4
      - uses: docker/setup-buildx-action@v4
      - uses: azure/setup-helm@v5
      - uses: docker/login-action@v4
        with:
          registry: ${{ vars.REGISTRY }}
          username: ${{ secrets.REGISTRY_USERNAME || github.actor }}
          password: ${{ secrets.REGISTRY_PASSWORD || github.token }}
      - uses: docker/build-push-action@v7
        with:
          context: .
          file: deploy/Dockerfile
          platforms: linux/amd64,linux/arm64
          tags: ${{ env.PREFIX }}/kubehand:${{ env.VERSION }}
          labels: org.opencontainers.image.source=${{ github.server_url }}/${{ github.repository }}
          sbom: true
          push: true
      - name: Publish the chart, pointing at that image
        run: |
          sed -i "s|^  repository: kubehand$|  repository: $PREFIX/kubehand|" charts/kubehand/values.yaml
          helm package charts/kubehand --version "$VERSION"
          helm push "kubehand-$VERSION.tgz" "oci://$PREFIX/charts"
